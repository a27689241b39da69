//! ask, send, route, pipeline, supervise and team tasks.
