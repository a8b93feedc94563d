"""fastmr beside its peers. docs/development.md says how to run and extend this."""
