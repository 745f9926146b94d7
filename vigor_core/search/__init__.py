"""Search a generator's seeds. One beam algorithm serves the paper's three methods, and the search over drafts."""
