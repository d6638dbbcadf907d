"""One module for each library whose private interfaces emotune needs. tests/compat detects their changes."""
