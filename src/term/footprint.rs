//! Giving memory back to the system.

use std::time::Duration;

/// A dashboard is up well within this time.
const START_UP: Duration = Duration::from_millis(150);

/// The allocator keeps freed pages that lie between pages in use.
pub fn release_free_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Starting runs much code that never runs again, and Linux maps all the pages around each one that is touched.
/// This unmaps the program's own code, and what is still in use comes back from the page cache.
pub fn shed_start_up() {
    release_free_heap();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const LARGEST_PAGE: usize = 64 << 10;
        // The linker puts nothing writable between these two.
        unsafe extern "C" {
            static __executable_start: u8;
            static etext: u8;
        }
        let (start, end) = (&raw const __executable_start, &raw const etext);
        let length = (end.addr() - start.addr()).saturating_sub(LARGEST_PAGE);
        // SAFETY: these pages were never written, so they are read again from the file just as they were.
        unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
    }
}

pub fn shed_once_started() {
    tokio::spawn(async {
        tokio::time::sleep(START_UP).await;
        shed_start_up();
    });
}
