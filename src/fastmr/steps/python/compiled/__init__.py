"""Python steps that run as native code. Nothing here is imported unless that is worth its time."""
