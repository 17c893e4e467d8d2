fn main() {
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        // Nothing recurses deeply, and the default of 1 MiB would be most of the module's memory.
        println!("cargo::rustc-link-arg=-zstack-size=131072");
    }
}
