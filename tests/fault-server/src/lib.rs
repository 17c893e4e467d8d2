//! A scriptable HTTP server that fails on request.
