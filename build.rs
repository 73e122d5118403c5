fn main() {
    println!("cargo:rerun-if-changed=grammar");
    lalrpop::Configuration::new().set_in_dir("grammar").process().expect("the grammar is LR(1)");
}
