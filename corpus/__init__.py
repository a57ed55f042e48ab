"""Other projects' GPU code, built from pinned packages, to test and time Warpline on. See docs/corpus.md."""
