fn main() -> std::process::ExitCode {
    pix::main()
}
