//! The examples' download, from a server on this machine.

use crate::examples::{FILES, assert_refused, example, on, outcome};
use crate::tiny_models::bert;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Serves the files of `folder` as the hub does, for any repository, and gives its address.
fn hub(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let name = Path::new(request[0].split(' ').nth(1).unwrap())
                .file_name()
                .unwrap();
            let (status, body) = match fs::read(folder.join(name)) {
                Ok(body) => ("200 OK", body),
                Err(_) => ("404 Not Found", Vec::new()),
            };
            let (length, tag) = (body.len(), name.to_str().unwrap().replace('.', ""));
            let head = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\nETag: {tag}\r\nX-Repo-Commit: {}\r\nContent-Length: {length}\r\n\r\n",
                "1".repeat(40)
            );
            (&stream).write_all(head.as_bytes()).unwrap();
            if request[0].starts_with("GET") {
                (&stream).write_all(&body).unwrap();
            }
        }
    });
    address
}

#[test]
fn a_model_is_downloaded_once() {
    let model = bert();
    let address = hub(model.path().into());
    let download = |cache: &TempDir| {
        let mut command = example("embed");
        command
            .env_clear()
            .env("HF_HOME", cache.path())
            .env("HF_ENDPOINT", &address);
        command
    };
    let (expected, cache) = (
        outcome(on("embed", &model, &[])).unwrap(),
        TempDir::new().unwrap(),
    );
    assert_eq!(outcome(download(&cache)).unwrap(), expected);
    fs::remove_file(model.path().join(FILES[2])).unwrap();
    assert_eq!(outcome(download(&cache)).unwrap(), expected);
    assert_refused(
        download(&TempDir::new().unwrap()),
        "can't download model.safetensors of",
    );
}
