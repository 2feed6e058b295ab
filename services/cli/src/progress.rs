//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use blastline_engine::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::note;

const LOG_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Bar(Mutex<Option<Stage>>);

struct Stage {
    bar: ProgressBar,
    logged: Instant,
}

impl Bar {
    fn stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Bar {
    fn start(&self, label: &str, total: Option<u64>) {
        self.finish();
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total), "{msg} [{bar:30}] {human_pos}/{human_len}"),
            None => (ProgressBar::new_spinner(), "{msg} {spinner}"),
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style.progress_chars("=> "));
        }
        bar.set_message(label.to_owned());
        if std::io::stderr().is_terminal() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        *self.stage() = Some(Stage { bar, logged: Instant::now() });
    }

    fn advance(&self, steps: u64) {
        let mut stage = self.stage();
        let Some(Stage { bar, logged }) = stage.as_mut() else { return };
        bar.inc(steps);
        if bar.is_hidden() && logged.elapsed() > LOG_INTERVAL {
            *logged = Instant::now();
            let total = bar.length().map(|total| format!("/{total}")).unwrap_or_default();
            note(&format!("{} {}{total}", bar.message(), bar.position()));
        }
    }

    fn finish(&self) {
        if let Some(stage) = self.stage().take() {
            stage.bar.finish_and_clear();
        }
    }

    fn warn(&self, message: &str) {
        let print = || note(&format!("warning: {message}"));
        match &*self.stage() {
            Some(stage) => stage.bar.suspend(print),
            None => print(),
        }
    }
}
