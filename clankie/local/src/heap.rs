//! Giving freed memory back to the system.

#![allow(unsafe_code, reason = "this call has no safe form")]

/// Glibc keeps what is freed in the middle of its heap, unless it is asked.
pub fn trim() {
    // SAFETY: takes no pointer.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}
