fn main() -> std::process::ExitCode {
    scripted::agent::main()
}
