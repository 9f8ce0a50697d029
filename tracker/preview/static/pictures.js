// The daemon's frames. A hidden tab stays away, so that the daemon does no work for it.

const RECONNECT_MS = 1000;

/**
 * Call `show(news, picture)` for each frame that there is time to draw. The picture is null without a source.
 * Returns a function that tells whether a frame is still to be drawn, until when the daemon sends no other.
 */
export function watchPictures(show) {
  let socket;
  let undrawn = 0;

  function connect() {
    if (socket || document.hidden) return;
    const own = (socket = new WebSocket(`ws://${location.host}/picture`));
    let news;
    own.onmessage = async ({ data }) => {
      if (typeof data === "string") {
        news = JSON.parse(data);
        return;
      }
      undrawn++;
      const picture = data.size ? await createImageBitmap(data) : null;
      requestAnimationFrame(() => {
        undrawn--;
        if (own.readyState === WebSocket.OPEN) {
          own.send("drawn");
          show(news, picture);
        }
        picture?.close();
      });
    };
    own.onclose = () => {
      socket = null;
      setTimeout(connect, RECONNECT_MS);
    };
  }

  document.addEventListener("visibilitychange", () => (document.hidden ? socket?.close() : connect()));
  connect();
  return () => undrawn > 0;
}
