//! Starting touches much that is never used again, and Linux maps the pages around each one that is touched.

/// Gives back the heap that is free, and unmaps the program's own code. What is still used comes back from the
/// page cache.
pub fn shed_start_up() {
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
        unsafe {
            libc::malloc_trim(0);
            libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED);
        }
    }
}
