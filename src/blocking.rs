//! Slow calls, such as deleting a tree or waiting for SQLite. On the runtime's one thread they would freeze the screen.

/// Does the work on another thread. It goes on to its end even if the future is dropped.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(done) => done,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
