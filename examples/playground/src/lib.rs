//! The simulator and the core, as the playground page calls them.
