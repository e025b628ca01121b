//! The committed bindings agree with this machine's C headers, as its C compiler reads them.

use std::io::Write;
use std::mem::offset_of;
use std::process::{Command, Stdio};

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks, reason = "written by bindgen")]
#[path = "../../../rdma/src/verbs/ibv/sys.rs"]
mod sys;

/// C expressions for the size of each structure and the offsets of its fields, with their values in Rust.
macro_rules! layouts {
    ($($name:ident: $($($field:ident).+)|+;)*) => {
        [$(
            (format!("sizeof(struct {})", stringify!($name)), size_of::<sys::$name>()),
            $((offset(stringify!($name), &[$(stringify!($field)),+]), offset_of!(sys::$name, $($field).+)),)+
        )*]
    };
}

fn offset(name: &str, path: &[&str]) -> String {
    let named: Vec<&str> =
        path.iter().copied().filter(|field| !field.starts_with("__bindgen_anon")).collect();
    format!("offsetof(struct {name}, {})", named.join("."))
}

#[test]
#[ignore = "needs libibverbs' headers"]
fn layouts_and_constants_match_the_headers() {
    let layouts = layouts! {
        ibv_context: async_fd | num_comp_vectors | ops.poll_cq | ops.req_notify_cq | ops.post_send | ops.post_recv
            | ops.post_srq_recv | ops.alloc_mw | ops.dealloc_mw;
        ibv_device_attr: node_guid | max_mr_size | max_qp_wr | device_cap_flags | max_cqe | max_qp_rd_atom
            | max_qp_init_rd_atom | atomic_cap | max_srq | max_srq_wr | phys_port_cnt;
        ibv_port_attr: state | active_mtu | gid_tbl_len | max_msg_sz | pkey_tbl_len | lid | sm_lid | link_layer
            | flags;
        ibv_gid_entry: gid | gid_index | port_num | gid_type;
        ibv_async_event: element.qp | event_type;
        ibv_comp_channel: fd;
        ibv_mr: lkey | rkey;
        ibv_mw: rkey;
        ibv_qp: qp_context | qp_num;
        ibv_srq_init_attr: attr.max_wr | attr.max_sge | attr.srq_limit;
        ibv_qp_init_attr: qp_context | send_cq | recv_cq | srq | cap.max_send_wr | cap.max_recv_wr
            | cap.max_send_sge | cap.max_recv_sge | cap.max_inline_data | qp_type | sq_sig_all;
        ibv_ah_attr: grh.dgid | grh.flow_label | grh.sgid_index | grh.hop_limit | grh.traffic_class | dlid | sl
            | is_global | port_num;
        ibv_qp_attr: qp_state | path_mtu | qkey | rq_psn | sq_psn | dest_qp_num | qp_access_flags | ah_attr
            | pkey_index | max_rd_atomic | max_dest_rd_atomic | min_rnr_timer | port_num | timeout | retry_cnt
            | rnr_retry;
        ibv_sge: addr | length | lkey;
        ibv_recv_wr: wr_id | next | sg_list | num_sge;
        ibv_mw_bind_info: mr | addr | length | mw_access_flags;
        ibv_send_wr: wr_id | next | sg_list | num_sge | opcode | send_flags | __bindgen_anon_1.imm_data
            | __bindgen_anon_1.invalidate_rkey | wr.rdma.remote_addr | wr.rdma.rkey | wr.atomic.compare_add
            | wr.atomic.swap | wr.atomic.rkey | wr.ud.ah | wr.ud.remote_qpn | wr.ud.remote_qkey
            | __bindgen_anon_2.bind_mw.mw | __bindgen_anon_2.bind_mw.rkey | __bindgen_anon_2.bind_mw.bind_info;
        ibv_wc: wr_id | status | vendor_err | byte_len | __bindgen_anon_1.imm_data | qp_num | wc_flags;
    };
    let constants = include_str!("../../../rdma/src/verbs/ibv/sys.rs").lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("pub const ")?.split_once(':')?;
        Some(format!("{name} == {}", rest.split_once("= ")?.1.trim_end_matches(';')))
    });
    let claims =
        layouts.iter().map(|(expression, value)| format!("{expression} == {value}")).chain(constants);
    let source: String = claims.map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n")).collect();
    assert!(source.contains("IBV_WR_BIND_MW == 8"));

    let mut cc = Command::new("cc");
    cc.args(["-fsyntax-only", "-include", "infiniband/verbs.h", "-xc", "-"]);
    let mut cc = cc.stdin(Stdio::piped()).spawn().expect("cannot run cc: install Debian's `gcc` package");
    // If the compiler has given up, its status says so.
    let _ = cc.stdin.take().unwrap().write_all(source.as_bytes());
    assert!(
        cc.wait().unwrap().success(),
        "they differ, or Debian's `libibverbs-dev` package is not installed"
    );
}
