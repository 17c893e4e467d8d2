//! A discrete-event simulator that drives the core on a virtual clock.
