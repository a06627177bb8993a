"""The app that `plantwatch ui` serves: pages and a JSON API, both on `Site`."""
