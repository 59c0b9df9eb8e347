//! Runs the `tesseract` program, a process for each page.

use std::fmt;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use goalsum_base::{Error, Result, printable};

use super::hocr::{self, Scan};
use crate::Job;

const PROGRAM: &str = "tesseract";
/// Names the languages to read, as Tesseract's `-l` does: `eng+deu`.
const LANGUAGES_VARIABLE: &str = "GOALSUM_OCR_LANGUAGES";
/// Each language takes time and memory. Of more than this many, those of most reports are taken.
const MOST_LANGUAGES: usize = 8;
const COMMONEST: [&str; MOST_LANGUAGES] = ["eng", "deu", "fra", "spa", "ita", "nld", "por", "swe"];
/// The longest that one page may take. A full one takes seconds.
const PAGE_TIME: Duration = Duration::from_secs(120);

/// A page as Tesseract takes it.
pub struct Image {
    pub page: u32,
    /// A file that is known to be a picture: Tesseract takes any other for a list of paths to read.
    pub file: Arc<[u8]>,
    /// Which of a TIFF file's pictures, from 0.
    pub frame: Option<u32>,
    /// Unless the file says.
    pub dpi: Option<u32>,
}

pub struct Tesseract {
    version: String,
    languages: String,
    /// Whether it can tell which way up a page is.
    has_orientation: bool,
    /// For the user, if it has more languages than it is asked to read.
    pub warning: Option<String>,
}

impl fmt::Display for Tesseract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.version, self.languages)
    }
}

impl Tesseract {
    /// The one on the `PATH`. The error says what to install.
    pub fn find() -> Result<Self> {
        let ask = |flag| {
            let output = Command::new(PROGRAM).arg(flag).stdin(Stdio::null()).output();
            let output = output.ok().filter(|output| output.status.success()).ok_or_else(|| {
                Error::input(
                    "reading scans needs Tesseract; install it, as with `apt install tesseract-ocr`",
                )
            })?;
            Ok::<_, Error>(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let (version, list) = (ask("--version")?, ask("--list-langs")?);
        let installed: Vec<&str> = list.lines().skip(1).map(str::trim).collect();
        let (languages, warning) = choose(&installed, std::env::var(LANGUAGES_VARIABLE).ok())?;
        let version = version.lines().next().unwrap_or(PROGRAM).into();
        Ok(Self { version, languages, has_orientation: installed.contains(&"osd"), warning })
    }

    /// Reads `job.cores` pages at a time. `images` is asked for the next only when it can be begun.
    pub fn read(&self, images: impl Iterator<Item = Image>, job: Job) -> Vec<(u32, Result<Scan>)> {
        let (sender, receiver) = mpsc::sync_channel::<Image>(0);
        let (receiver, scans) = (Arc::new(Mutex::new(receiver)), Mutex::new(Vec::new()));
        std::thread::scope(|scope| {
            for receiver in vec![receiver; job.cores.max(1)] {
                let next = move || receiver.lock().ok()?.recv().ok();
                scope.spawn(|| {
                    for image in std::iter::from_fn(next) {
                        let scan = self.run(&image, job).and_then(|it| hocr::read(&it, image.page));
                        scans.lock().expect("pushing cannot panic").push((image.page, scan));
                    }
                });
            }
            images.into_iter().try_for_each(move |image| sender.send(image).ok());
        });
        let mut scans = scans.into_inner().expect("pushing cannot panic");
        scans.sort_by_key(|(page, _)| *page);
        scans
    }

    /// A page's hOCR.
    fn run(&self, image: &Image, job: Job) -> Result<Vec<u8>> {
        let mut command = Command::new(PROGRAM);
        command.args(["stdin", "stdout", "-l", &self.languages]);
        command.args(["--psm", if self.has_orientation { "1" } else { "3" }]);
        command.args(image.dpi.iter().flat_map(|dpi| ["--dpi".into(), dpi.to_string()]));
        let frame = |frame| ["-c".into(), format!("tessedit_page_number={frame}")];
        command.args(image.frame.into_iter().flat_map(frame));
        command.args(["-c", "tessedit_create_hocr=1"]);
        // Its threads spend more time waiting for each other than they save.
        command.env("OMP_THREAD_LIMIT", "1");
        run_within(command, &image.file, PAGE_TIME, job)
    }
}

/// The languages to read, as `-l` takes them, and a warning if some are left out.
fn choose(installed: &[&str], asked: Option<String>) -> Result<(String, Option<String>)> {
    let lacks = |language: &str| {
        let package = language.to_lowercase().replace('_', "-");
        Error::input(printable(&format!(
            "Tesseract lacks the language {language}; install it, as with `apt install tesseract-ocr-{package}`"
        )))
    };
    if let Some(asked) = asked.filter(|asked| !asked.trim().is_empty()) {
        let asked: Vec<&str> = asked.split(['+', ',']).map(str::trim).collect();
        let missing = asked.iter().find(|language| !installed.contains(language));
        return missing.map_or_else(|| Ok((asked.join("+"), None)), |it| Err(lacks(it)));
    }
    // The others are for orientation, equations, serial numbers and whole scripts.
    let is_language = |name: &&str| {
        !["osd", "equ", "snum"].contains(name)
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && !name.contains('/')
    };
    let mut languages: Vec<&str> = installed.iter().copied().filter(is_language).collect();
    languages
        .sort_by_key(|it| COMMONEST.iter().position(|common| common == it).unwrap_or(usize::MAX));
    let (all, chosen) =
        (languages.len(), languages[..languages.len().min(MOST_LANGUAGES)].join("+"));
    let warning = (all > MOST_LANGUAGES).then(|| {
        format!(
            "OCR read {chosen} of Tesseract's {all} languages; {LANGUAGES_VARIABLE} names others"
        )
    });
    if all == 0 { Err(lacks("eng")) } else { Ok((chosen, warning)) }
}

/// A program's output for this input, unless it fails or takes too long.
fn run_within(mut command: Command, input: &[u8], limit: Duration, job: Job) -> Result<Vec<u8>> {
    let failed = |cause: io::Error| Error::input(cause).within("Tesseract cannot be run");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(failed)?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), stderr) = pipes.expect("all three are piped");
    let (deadline, (sender, receiver)) = (Instant::now() + limit, mpsc::channel());
    std::thread::scope(|scope| {
        // A program that fails early breaks the pipe, and its log says why.
        scope.spawn(move || stdin.write_all(input));
        scope.spawn(move || sender.send(drained(stdout)));
        let log = scope.spawn(move || drained(stderr));
        let output = loop {
            (job.heartbeat)();
            match receiver.recv_timeout(Duration::from_secs(1).min(limit)) {
                Ok(output) => break output,
                Err(_) if Instant::now() < deadline => {}
                Err(_) => {
                    child.kill().and_then(|()| child.wait()).map_err(failed)?;
                    return Err(Error::limit(format_args!(
                        "OCR took more than the limit of {} seconds for a page",
                        limit.as_secs()
                    )));
                }
            }
        };
        let status = child.wait().map_err(failed)?;
        // For a picture that it cannot decode, it may succeed and give no page.
        if status.success() && memchr::memmem::find(&output, b"class='ocr_page'").is_some() {
            return Ok(output);
        }
        let log = log.join().unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let cause = log.lines().find(|line| line.contains("rror")).map(printable);
        Err(Error::input(cause.unwrap_or(status.to_string())).within("Tesseract failed"))
    })
}

fn drained(mut pipe: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What came before a failure is all that there is.
    let _ = pipe.read_to_end(&mut bytes);
    bytes
}

#[cfg(test)]
mod tests {
    use goalsum_base::ErrorKind;

    use super::*;
    use crate::Pages;

    #[test]
    fn it_reads_the_languages_that_it_has_or_those_that_are_asked_for() {
        let installed = ["Latin", "deu", "eng", "fin", "osd", "script/Greek"];
        assert_eq!(choose(&installed, None).unwrap(), ("eng+deu+fin".into(), None));
        assert_eq!(choose(&installed, Some("fin, eng".into())).unwrap().0, "fin+eng");
        let error = choose(&installed, Some("chi_sim".into())).unwrap_err();
        assert!(error.to_string().ends_with("tesseract-ocr-chi-sim`"), "{error}");
        assert!(choose(&["osd"], None).unwrap_err().to_string().contains("tesseract-ocr-eng"));

        let many = ["afr", "bel", "cat", "dan", "est", "fao", "gle", "hun", "swe"];
        let (chosen, warning) = choose(&many, None).unwrap();
        assert_eq!(chosen, "swe+afr+bel+cat+dan+est+fao+gle");
        assert!(warning.unwrap().contains(LANGUAGES_VARIABLE));
    }

    #[cfg(unix)]
    #[test]
    fn a_page_that_takes_too_long_is_given_up() {
        let mut command = Command::new("sleep");
        command.arg("600");
        let (limit, pages) = (Duration::from_millis(10), Pages::default());
        let error = run_within(command, &[0; 1 << 20], limit, Job::new(&pages)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    }
}
