"""Looks at data files that no site names yet, and drafts a site for them."""
