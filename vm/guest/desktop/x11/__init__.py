"""What the portable libraries get wrong on X11, done through Xlib."""
