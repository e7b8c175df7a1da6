"""The built-in redaction rules, a module for each family."""
