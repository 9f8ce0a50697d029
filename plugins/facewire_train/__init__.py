"""The ``facewire train`` plugins: tools that make models."""
