"""A Wayland desktop: by the wlroots protocols where it has them, else by the desktop portal."""
