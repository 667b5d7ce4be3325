//! A loopback web server, for pages and for `http` hooks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

pub(super) struct WebServer {
    pub(super) url: String,
    /// The body of each request, as it arrives.
    pub(super) bodies: Receiver<String>,
}

pub(super) enum Page {
    Text(String),
    Redirect(String),
}

impl WebServer {
    /// Answers each request with the page for its path.
    pub(super) fn start(page: impl Fn(&str) -> Page + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (arrived, bodies) = mpsc::channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (path, body) = receive(&stream);
                drop(arrived.send(body));
                let (head, body) = match page(&path) {
                    Page::Text(text) => ("200 OK\r\ncontent-type: text/plain".to_owned(), text),
                    Page::Redirect(to) => (format!("302 Found\r\nlocation: {to}"), String::new()),
                };
                let framing = format!("connection: close\r\ncontent-length: {}", body.len());
                drop(write!(stream, "HTTP/1.1 {head}\r\n{framing}\r\n\r\n{body}"));
            }
        });
        Self { url, bodies }
    }
}

fn receive(stream: &TcpStream) -> (String, String) {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    (head[0].split(' ').nth(1).unwrap().to_owned(), body)
}
