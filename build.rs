fn main() {
    // The templates are embedded in the binary, and Cargo does not see that by itself.
    println!("cargo::rerun-if-changed=templates");
}
