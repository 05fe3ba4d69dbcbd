//! What is joined to what inside one machine: PCIe, the links between sockets, and NVLink.

use petgraph::Direction::Outgoing;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::{EdgeFiltered, EdgeRef};

use super::device::DeviceId;

/// One direction of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    /// PCIe, or a coherent link in its place, towards the CPU.
    Up,
    Down,
    BetweenSockets,
    /// So many links, of the machine's `table`th `[nvlink]` table.
    Nvlink {
        links: u32,
        table: usize,
    },
}

/// NVLink between some GPUs.
pub struct Nvlink {
    pub gpus: Vec<DeviceId>,
    pub links: u32,
    pub mesh: bool,
}

/// A vertex is a device or, with `None`, an NVSwitch. The devices come first, in the order of their ids.
#[derive(Clone, Debug, Default)]
pub struct Graph(DiGraph<Option<DeviceId>, Wire>);

/// A wire, and the devices at its ends.
#[derive(Clone, Copy)]
pub struct Edge {
    pub id: EdgeIndex,
    pub wire: Wire,
    pub from: Option<DeviceId>,
    pub to: Option<DeviceId>,
}

fn vertex(id: DeviceId) -> NodeIndex {
    NodeIndex::new(id.0)
}

impl Graph {
    pub fn add_device(&mut self) {
        self.0.add_node(Some(DeviceId(self.0.node_count())));
    }

    pub fn plug(&mut self, child: DeviceId, parent: DeviceId) {
        self.0.extend_with_edges([
            (vertex(child), vertex(parent), Wire::Up),
            (vertex(parent), vertex(child), Wire::Down),
        ]);
    }

    /// Joins each of `devices` to each other.
    pub fn add_mesh(&mut self, devices: &[DeviceId], wire: Wire) {
        let pairs = devices.iter().flat_map(|&from| devices.iter().map(move |&to| (vertex(from), vertex(to), wire)));
        self.0.extend_with_edges(pairs.filter(|(from, to, _)| from != to));
    }

    pub fn add_nvswitch(&mut self, gpus: &[DeviceId], wire: Wire) {
        let switch = self.0.add_node(None);
        self.0
            .extend_with_edges(gpus.iter().flat_map(|&gpu| [(vertex(gpu), switch, wire), (switch, vertex(gpu), wire)]));
    }

    fn edge(&self, id: EdgeIndex) -> Edge {
        let (from, to) = self.0.edge_endpoints(id).expect("an edge of this graph");
        Edge { id, wire: self.0[id], from: self.0[from], to: self.0[to] }
    }

    /// In the order in which they were added.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.0.edge_indices().map(|id| self.edge(id))
    }

    pub fn parent(&self, id: DeviceId) -> Option<DeviceId> {
        self.0[self.0.edges(vertex(id)).find(|edge| *edge.weight() == Wire::Up)?.target()]
    }

    /// The shortest way over PCIe and the links between sockets.
    pub fn pcie_path(&self, from: DeviceId, to: DeviceId) -> Vec<Edge> {
        let pcie = EdgeFiltered::from_fn(&self.0, |edge| !matches!(edge.weight(), Wire::Nvlink { .. }));
        let found = petgraph::algo::astar(&pcie, vertex(from), |at| at == vertex(to), |_| 1, |_| 0);
        let walk = found.expect("every device hangs from a socket").1;
        walk.windows(2).filter_map(|pair| self.0.find_edge(pair[0], pair[1])).map(|id| self.edge(id)).collect()
    }

    /// The NVLinks that leave a GPU, in the order of the tables, each with the vertex that it leads to.
    fn nvlinks_from(&self, gpu: DeviceId) -> Vec<(Edge, NodeIndex)> {
        let edges =
            self.0.edges_directed(vertex(gpu), Outgoing).filter(|edge| matches!(edge.weight(), Wire::Nvlink { .. }));
        let mut edges: Vec<_> = edges.map(|edge| (self.edge(edge.id()), edge.target())).collect();
        edges.reverse();
        edges
    }

    /// A direct NVLink, or two through a switch, since GPUs do not forward. It is empty if there is neither.
    pub fn nvlink_path(&self, from: DeviceId, to: DeviceId) -> Vec<Edge> {
        let onwards = |(first, next): (Edge, NodeIndex)| match first.to {
            Some(gpu) => (gpu == to).then(|| vec![first]),
            None => Some(vec![first, self.edge(self.0.find_edge(next, vertex(to))?)]).filter(|_| from != to),
        };
        self.nvlinks_from(from).into_iter().find_map(onwards).unwrap_or_default()
    }

    /// The wires from a GPU to its NVSwitch, and back.
    pub fn nvswitch_wires(&self, gpu: DeviceId) -> Option<[Edge; 2]> {
        let (out, switch) = self.nvlinks_from(gpu).into_iter().find(|(edge, _)| edge.to.is_none())?;
        Some([out, self.edge(self.0.find_edge(switch, vertex(gpu))?)])
    }

    /// One for each `[nvlink]` table that joins anything.
    pub fn nvlinks(&self) -> Vec<Nvlink> {
        let mut tables = indexmap::IndexMap::new();
        for edge in self.edges() {
            let (Wire::Nvlink { links, table }, Some(gpu)) = (edge.wire, edge.from) else { continue };
            let gpus = &mut tables.entry(table).or_insert(Nvlink { gpus: vec![], links, mesh: edge.to.is_some() }).gpus;
            gpus.extend((gpus.last() != Some(&gpu)).then_some(gpu));
        }
        tables.into_values().collect()
    }
}
