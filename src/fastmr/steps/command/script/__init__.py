"""Running a command that is a Python script as native code, with no process and no pipes."""
