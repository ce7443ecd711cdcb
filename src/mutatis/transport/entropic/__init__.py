"""Transport with an entropic penalty, and the losses built on it."""
