"""VIGOR/search: the nodes that search a generator's seeds."""

CATEGORY = "VIGOR/search"
