fn main() -> std::process::ExitCode {
    magui::main()
}
