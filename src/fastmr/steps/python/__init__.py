"""Users' Python functions and classes as steps."""
