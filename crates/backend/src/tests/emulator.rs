//! Loads the emulator in place of the driver, and tests that it finds faults.

use std::ffi::{CString, c_char, c_int};
use std::fs;
use std::panic::catch_unwind;
use std::sync::LazyLock;

use goalsum_emulator as library;
use libloading::Library;

use super::case::{Case, Size};
use super::cuda::{Scorer, deep_gemm, for_inference, for_training};
use super::forward::LABELS;
use super::{attention, heads};
use crate::cuda::{Cuda, KernelSet, Settings, Tile, layout_assertions};
use crate::{Backend, Batch};

pub struct Emulator(Library);

impl Emulator {
    /// From then on it answers to the name under which cudarc looks for the driver.
    pub fn load() -> &'static Self {
        static LOADED: LazyLock<Emulator> = LazyLock::new(|| {
            // SAFETY: loading it only constructs its own globals.
            Emulator(unsafe { Library::new(library::FOLDER.join("libcuda.so")) }.unwrap())
        });
        &LOADED
    }

    pub fn settings(&self, set: KernelSet) -> Settings {
        Settings { module: Some(library::MODULE.into()), ..Settings::new(0, set) }
    }

    /// This thread's kernels go on as if the source had no call at `file:line`.
    fn remove_call(&self, place: &str) {
        let place = CString::new(place).unwrap();
        // SAFETY: this is its signature in driver.cpp, and it copies the text.
        unsafe {
            self.0.get::<extern "C" fn(*const c_char)>("emulator_remove_call").unwrap()(
                place.as_ptr(),
            );
        }
    }

    /// The buffers, events and graphs that this thread has made.
    fn allocations(&self) -> c_int {
        // SAFETY: this is its signature in driver.cpp.
        unsafe { self.0.get::<extern "C" fn() -> c_int>("emulator_allocations").unwrap()() }
    }
}

#[test]
fn the_arguments_are_laid_out_as_the_kernels_expect() {
    let source = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    let includes = "#include <cstddef>\n#include \"arguments.h\"\n";
    fs::write(&source, format!("{includes}{}", layout_assertions())).unwrap();
    library::run(library::compiler().arg("-fsyntax-only").arg(source.path()));
}

/// A test that passes while the barriers of this file are in place.
fn exercise(file: &str) {
    let case = |cuda: Option<Cuda>| Case::new(cuda.unwrap(), Size::Small);
    match file {
        "gemm.cu" => deep_gemm(&case(for_inference(KernelSet::Portable, None))),
        "gemm_sm90.cu" => deep_gemm(&case(for_inference(KernelSet::Hopper, Some(Tile::Medium)))),
        "attention.cuh" => attention::attention(&case(for_inference(KernelSet::Portable, None))),
        "row.cuh" => heads::heads_loss(&case(for_training(KernelSet::Portable, None))),
        _ => panic!("name a test that needs the barriers of {file}"),
    }
}

fn is_barrier(line: &str) -> bool {
    let calls = "sync_block( sync_warp( wait_for_copies< wgmma_wait< barrier_wait barrier_arrive(";
    calls.split(' ').any(|call| line.contains(call)) && !line.ends_with("only as the watchdog")
}

#[test]
fn removing_any_barrier_is_caught() {
    let (emulator, mut caught, mut missed) = (Emulator::load(), 0, Vec::new());
    for path in library::sources_in("kernels") {
        let file = path.file_name().unwrap().to_str().unwrap();
        let source = fs::read_to_string(&path).unwrap();
        if source.lines().any(is_barrier) {
            exercise(file);
        }
        for (_, number) in source.lines().zip(1..).filter(|(line, _)| is_barrier(line)) {
            let place = format!("{file}:{number}");
            emulator.remove_call(&place);
            let panic = catch_unwind(|| exercise(file)).err();
            emulator.remove_call("");
            match panic.and_then(|panic| panic.downcast::<String>().ok()) {
                Some(text) if text.contains("race: ") || text.contains("deadlock: ") => caught += 1,
                _ => missed.push(place),
            }
        }
    }
    assert!(caught > 0 && missed.is_empty(), "{caught} were caught, but not {missed:?}");
}

#[test]
fn a_read_past_a_buffer_is_caught() {
    let (mut scorer, mut batch) = (Scorer::new(), Batch::default());
    let (mut slot, mut scores) = scorer.slot();
    batch.push_window([[1, Scorer::TOKENS as u32]]);
    scorer.start(&batch, &mut slot, &mut scores);
    let message = scorer.case.backend.read(&scores).unwrap_err().to_string();
    assert!(message.contains("embed_f16") && message.contains("out of bounds"), "{message}");
}

#[test]
fn a_misaligned_read_is_caught() {
    let case = Case::new(for_inference(KernelSet::Portable, None).unwrap(), Size::Small);
    let (loaded, [packed, mut out]) =
        (case.load(&[3]), [96, 32].map(|columns| case.poisoned_tensor(3, columns)));
    let mut attention = attention::packed(1, 32, loaded.sequences(), &packed);
    attention.keys.first += 4;
    case.backend.attention(attention, None, &mut out).unwrap();
    let message = case.backend.read_tensor(&out).unwrap_err().to_string();
    assert!(message.contains("misaligned: 16 bytes"), "{message}");
}

#[test]
fn the_steady_state_allocates_nothing_on_the_device() {
    let (emulator, mut scorer) = (Emulator::load(), Scorer::new());
    let (mut slot, mut scores) = scorer.slot();
    let counts = [100, 110, 120, 180].map(|tokens| {
        let (before, batch) = (emulator.allocations(), scorer.case.batch(&[tokens]));
        scorer.start(&batch, &mut slot, &mut scores);
        scorer.case.backend.download(&scores, LABELS, &mut slot).unwrap();
        scorer.case.backend.wait(&mut slot).unwrap();
        emulator.allocations() - before
    });
    // One graph for each new bucket.
    assert_eq!(counts, [1, 0, 0, 1]);
}
