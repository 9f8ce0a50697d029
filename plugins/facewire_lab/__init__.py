"""The ``facewire lab`` plugins: experiments, and pages to see and mark models."""
