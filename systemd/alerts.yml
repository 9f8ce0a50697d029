# Example alert rules for a Prometheus job named "facewire".
groups:
  - name: facewire
    rules:
      - alert: FacewireDown
        expr: up{job="facewire"} == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: FacewireNotTracking
        expr: facewire_state{state=~"no_source|hung"} == 1
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} is in state {{ $labels.state }}; its log names the cause."
      - alert: FacewireSlowSource
        expr: |
          rate(facewire_frames_captured_total[1m]) < 15
          and on (instance) facewire_state{state=~"tracking|searching"} == 1
        for: 5m
        annotations:
          summary: "The source of {{ $labels.instance }} gives under 15 frames a second; check its light and mode."
      - alert: FacewireDroppingFrames
        expr: rate(facewire_frames_dropped_total[5m]) > 0.05 * rate(facewire_frames_captured_total[5m])
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} drops over 5% of its frames; the machine is overloaded."
      - alert: FacewireLate
        expr: histogram_quantile(0.99, rate(facewire_capture_to_publish_seconds_bucket[5m])) > 0.025
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} publishes some frames over 25 ms after capture."
      - alert: FacewireSourceFlapping
        expr: increase(facewire_reconnects_total[15m]) > 5 and increase(facewire_frames_captured_total[15m]) > 0
        for: 15m
        annotations:
          summary: "{{ $labels.instance }} keeps losing its source; check the cable or the network."
      - alert: FacewireSendErrors
        expr: rate(facewire_send_errors_total[5m]) > 1
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} cannot send {{ $labels.output }} packets."
