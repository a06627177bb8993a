"""The papers' experiments on a monitor's data. Each kind of monitor has a `base.Study`."""
