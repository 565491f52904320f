//! The same work as native code in a child process, over JSON lines. Bytes travel as base64.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::rig::{BADGE, Point};

#[path = "../tests/guests/bench/src/work.rs"]
mod work;

const FLAG: &str = "--be-the-child";

#[derive(Serialize, Deserialize)]
struct Request<'a, T> {
    method: &'a str,
    params: T,
}

fn send(to: &mut impl Write, value: &impl Serialize) {
    let mut line = serde_json::to_vec(value).unwrap();
    line.push(b'\n');
    to.write_all(&line).unwrap();
}

fn receive(from: &mut impl BufRead) -> String {
    let mut line = String::new();
    from.read_line(&mut line).unwrap();
    line
}

pub fn serve_if_asked() {
    if std::env::args().nth(1).is_none_or(|first| first != FLAG) {
        return;
    }
    let (input, output) = (&mut std::io::stdin().lock(), &mut std::io::stdout().lock());
    while let Ok(Request { method, params }) = serde_json::from_str::<Request<&RawValue>>(&receive(input)) {
        let (params, text) = (params.get(), || serde_json::from_str::<String>(params.get()).unwrap());
        match method {
            "echo" => send(output, &BASE64_STANDARD.encode(BASE64_STANDARD.decode(text()).unwrap())),
            "points" => send(output, &serde_json::from_str::<Vec<Point>>(params).unwrap()),
            "sieve" => send(output, &work::sieve(params.parse().unwrap())),
            "reprint-json" => send(output, &work::reprint_json(&text())),
            "count-vowels" => send(output, &work::count_vowels(&text())),
            "call-host" => {
                let badge =
                    |_| (send(output, &"badge"), serde_json::from_str::<String>(&receive(input)).unwrap().len()).1;
                let total: usize = (0..params.parse().unwrap()).map(badge).sum();
                send(output, &total);
            }
            _ => send(output, &()),
        }
    }
    std::process::exit(0);
}

pub struct Child(std::process::Child, Option<ChildStdin>, BufReader<ChildStdout>);

impl Child {
    pub fn start() -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let mut process = command.arg(FLAG).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (process.stdin.take(), BufReader::new(process.stdout.take().unwrap()));
        Self(process, input, output)
    }

    pub fn call<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> T {
        let input = self.1.as_mut().unwrap();
        send(input, &Request { method, params });
        loop {
            match receive(&mut self.2).as_str() {
                "\"badge\"\n" => send(input, &BADGE),
                answer => return serde_json::from_str(answer).unwrap(),
            }
        }
    }

    pub fn echo(&mut self, bytes: &[u8]) -> Vec<u8> {
        BASE64_STANDARD.decode(self.call::<String>("echo", BASE64_STANDARD.encode(bytes))).unwrap()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.1 = None;
        self.0.wait().unwrap();
    }
}
