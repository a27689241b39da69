//! The TCP servers that can be reached on a loopback interface.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// How the kernel writes the state LISTEN.
const LISTENING: &str = "0A";

pub struct Listener {
    pub port: u16,
    pub inode: u64,
}

/// Those in the network of a process, which is named as in /proc.
pub fn of(process: &str) -> Vec<Listener> {
    let mut listeners = vec![];
    for table in ["tcp", "tcp6"] {
        let Ok(file) = File::open(format!("/proc/{process}/net/{table}")) else { continue };
        // They come first, and a busy machine has many more lines.
        let lines = BufReader::new(file).lines().skip(1).map_while(Result::ok);
        let listening = lines.take_while(|line| line.split_whitespace().nth(3) == Some(LISTENING));
        listeners.extend(listening.filter_map(|line| on_loopback(&line)));
    }
    listeners
}

fn on_loopback(line: &str) -> Option<Listener> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let (address, port) = fields.get(1)?.split_once(':')?;
    let words =
        (0..address.len() / 8).map(|word| u32::from_str_radix(&address[word * 8..][..8], 16).unwrap_or_default());
    let bytes: Vec<u8> = words.flat_map(u32::to_ne_bytes).collect();
    let address: IpAddr = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(bytes) => Ipv4Addr::from(bytes).into(),
        Err(_) => Ipv6Addr::from(<[u8; 16]>::try_from(&bytes[..]).ok()?).to_canonical(),
    };
    let listener = Listener { port: u16::from_str_radix(port, 16).ok()?, inode: fields.get(9)?.parse().ok()? };
    (address.is_loopback() || address.is_unspecified()).then_some(listener)
}
