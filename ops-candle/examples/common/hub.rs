//! Downloads from the Hugging Face hub, with a bar for each file.

use anyhow::{Result, anyhow};
use hf_hub::HFClientSync;
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::PathBuf;

/// The file in the hub's cache, to which it is downloaded unless it is there already.
pub fn file(repository: &str, name: &str) -> Result<PathBuf> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}")?;
    let (owner, model) = hf_hub::split_id(repository);
    let path = HFClientSync::new().and_then(|client| {
        let model = client.model(owner, model);
        let request = || model.download_file().filename(name);
        request().local_files_only(true).send().or_else(|_| {
            eprintln!("downloading {name} of {repository}");
            let bar = Bar(ProgressBar::no_length().with_style(style));
            request().progress(bar).send()
        })
    });
    // Its errors repeat their causes.
    path.map_err(|error| {
        anyhow!("can't download {name} of {repository}: {error}. To use a folder, pass --model DIR")
    })
}

struct Bar(ProgressBar);

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else {
            return;
        };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.0.set_length(*total_bytes),
            DownloadEvent::Progress { files } => {
                files
                    .iter()
                    .for_each(|file| self.0.set_position(file.bytes_completed));
            }
            DownloadEvent::AggregateProgress {
                bytes_completed, ..
            } => self.0.set_position(*bytes_completed),
            DownloadEvent::Complete => self.0.finish_and_clear(),
        }
    }
}
