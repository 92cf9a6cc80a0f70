//! Keeps large tables within the memory that the process may have, by putting them in temporary files.
//!
//! A mapped file is memory that the kernel can take back, so every step gains from it without knowing.
#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout};
use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

/// Smaller blocks always stay in memory, and are not counted.
const LARGE: usize = 8 << 20;
#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;
const MAX_ALIGNMENT: usize = 4096;

/// The large blocks that are in memory.
static RESIDENT: AtomicUsize = AtomicUsize::new(0);
/// The addresses of those that are in files.
static SPILLED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// How much memory large blocks may take: half of the least of the limits that apply.
static BUDGET: LazyLock<usize> = LazyLock::new(|| {
    let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let groups = read(Path::new("/proc/self/cgroup"));
    let files = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some((Path::new("/sys/fs/cgroup"), group, "memory.max")),
        [_, "memory", group] => Some((Path::new("/sys/fs/cgroup/memory"), group, "memory.limit_in_bytes")),
        _ => None,
    });
    let of_groups = files.flat_map(|(root, group, file)| {
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(move |group| read(&root.join(group).join(file)).trim().parse::<u64>().ok())
    });
    let machine = read(Path::new("/proc/meminfo"))
        .split_whitespace()
        .nth(1)
        .and_then(|kilobytes| Some(kilobytes.parse::<u64>().ok()? << 10));
    of_groups.chain(machine).min().map_or(usize::MAX, |limit| limit as usize / 2)
});

/// Whether so much data is, or would be, on disk.
pub(crate) fn is_too_large(bytes: usize) -> bool {
    bytes >= LARGE && bytes > *BUDGET
}

/// Wraps the allocator that serves all else.
pub struct Spilling<A>(pub A);

fn in_a_file(size: usize) -> Option<*mut u8> {
    // /tmp is often memory itself.
    let file: File = tempfile::tempfile_in(std::env::var_os("TMPDIR").unwrap_or("/var/tmp".into())).ok()?;
    // A full disk shows here, and not as a signal later.
    rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, size as u64).ok()?;
    // SAFETY: a new mapping, of a file that has no name and so no other user.
    let block =
        unsafe { mmap(std::ptr::null_mut(), size, ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED, &file, 0) }
            .ok()?;
    SPILLED.lock().ok()?.push(block as usize);
    Some(block.cast())
}

/// A new file holds zeros, so it serves both ways of asking. In memory, huge pages save most faults.
#[inline]
fn allocate(layout: Layout, in_memory: impl FnOnce() -> *mut u8) -> *mut u8 {
    if layout.size() < LARGE {
        return in_memory();
    }
    let is_over = is_too_large(RESIDENT.load(Ordering::Relaxed) + layout.size()) && layout.align() <= MAX_ALIGNMENT;
    is_over.then(|| in_a_file(layout.size())).flatten().unwrap_or_else(|| {
        RESIDENT.fetch_add(layout.size(), Ordering::Relaxed);
        let block = in_memory();
        #[cfg(target_os = "linux")]
        if !block.is_null() {
            let skipped = block.align_offset(HUGE_PAGE);
            // SAFETY: advice on the size of pages, within a block that was just allocated, changes no contents.
            let _ = unsafe {
                rustix::mm::madvise(
                    block.add(skipped).cast(),
                    layout.size() - skipped,
                    rustix::mm::Advice::LinuxHugepage,
                )
            };
        }
        block
    })
}

fn take_spilled(block: *mut u8) -> bool {
    SPILLED.lock().is_ok_and(|mut all| {
        all.iter().position(|known| *known == block as usize).map(|at| all.swap_remove(at)).is_some()
    })
}

// SAFETY: each block is either the inner allocator's, or a mapping of its own that `SPILLED` lists until it is freed.
// Deciding allocates only small blocks, which go straight to the inner allocator.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Spilling<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        allocate(layout, || unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        allocate(layout, || unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() >= LARGE {
            if take_spilled(block) {
                let _ = unsafe { munmap(block.cast(), layout.size()) };
                return;
            }
            RESIDENT.fetch_sub(layout.size(), Ordering::Relaxed);
        }
        unsafe { self.0.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if layout.size().max(size) < LARGE {
            return unsafe { self.0.realloc(block, layout, size) };
        }
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                std::ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
