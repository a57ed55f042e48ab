//! Warpline's importers.
