"""Tasks in a web page that is served from outside the guest."""
