"""Times the product beside its peers. docs/method/speed.md has the figures."""
