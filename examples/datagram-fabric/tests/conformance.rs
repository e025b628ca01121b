//! One call checks sizes, order, full links, detaching and wake-ups against the contract.

#[test]
fn it_keeps_the_fabric_contract() {
    weft_fabric::conformance::run(&datagram_fabric::Datagram);
}
