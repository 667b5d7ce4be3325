//! The scripted server, tested over real HTTP.

mod billing;
mod client;
mod faults;
mod rejections;
mod scripts;
mod sdks;
