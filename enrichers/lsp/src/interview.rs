//! Puts one project's questions to a running server, and records each answer as it comes.

use blastline_model::answers::{Finding, Landing, NodeKey, SiteAnswer, Verdict, sites_at, sites_in};
use blastline_model::graph::{FileIndex, NodeIndex, Position};
use blastline_model::{EdgeKind, NodeKind, paths};
use futures_util::{StreamExt, stream};
use rustc_hash::FxHashSet;

use crate::plan::{Question, Questions, is_abstract};
use crate::rpc::Broken;
use crate::session::{Query, Session, uri};
use crate::tree::Place;
use crate::{Answers, Observer, Server, Tally, Tree};

const IN_FLIGHT: usize = 64;
/// Servers keep what they know of open files in memory, so a folder is opened a part at a time.
const OPEN_FILES: usize = 100;

pub(crate) struct Interview<'a> {
    pub tree: &'a Tree<'a>,
    pub server: &'a Server,
    pub observer: &'a dyn Observer,
    pub watched: &'a mut FxHashSet<(FileIndex, Position)>,
    pub answers: &'a mut Answers,
    pub tally: &'a mut Tally,
}

impl Interview<'_> {
    pub async fn run(&mut self, session: &Session, questions: &Questions) -> Result<(), Broken> {
        let follow_ups = self.ask_all(session, questions, 1).await?;
        self.ask_all(session, &follow_ups, 0).await.map(drop)
    }

    /// Each question is `steps` of progress. Gives the questions that the answers raise.
    async fn ask_all(
        &mut self,
        session: &Session,
        questions: &Questions,
        steps: u64,
    ) -> Result<Questions, Broken> {
        let tree = self.tree;
        let mut follow_ups = Questions::new();
        let mut files: Vec<FileIndex> = questions.keys().copied().collect();
        files.sort_by_key(|&file| paths::folder(tree.path(file)));
        let folders =
            files.chunk_by(|&left, &right| paths::folder(tree.path(left)) == paths::folder(tree.path(right)));

        for batch in folders.flat_map(|folder| folder.chunks(OPEN_FILES)) {
            let mut open = Vec::new();
            for (file, text) in batch.iter().filter_map(|&file| Some((file, tree.text(file)?))) {
                let uri = uri(&tree.root.join(tree.path(file)))?;
                session.open(
                    uri.clone(),
                    self.server.language_of(tree.path(file)).unwrap_or_default(),
                    text.as_str(),
                );
                open.push((file, text, uri));
            }

            let mut requests = Vec::new();
            for (file, text, uri) in &open {
                requests.extend(questions[file].iter().map(|&(position, question)| async move {
                    let query = match question {
                        Question::Site { .. } | Question::Stray => Query::Definition,
                        Question::References => Query::References,
                        Question::Implementation(_) => Query::Implementation,
                    };
                    let at = lsp_types::Position::new(
                        position.line.saturating_sub(1),
                        text.column(position, session.encoding),
                    );
                    (*file, position, question, session.ask(query, uri.clone(), at).await)
                }));
            }
            let mut replies = stream::iter(requests).buffer_unordered(IN_FLIGHT);
            let mut broken = None;
            while let Some((file, position, question, reply)) = replies.next().await {
                match reply {
                    Ok(locations) => {
                        let places = locations.iter().map(|(uri, at)| tree.place(uri, *at, session.encoding));
                        self.record(file, position, question, places.collect(), &mut follow_ups);
                        self.tally.asked += 1;
                        self.observer.advance(steps);
                    }
                    // Answers that came before the end may still be waiting their turn.
                    Err(Broken::Closed) => broken = Some(Broken::Closed),
                    Err(other) => return Err(other),
                }
            }
            broken.map_or(Ok(()), Err)?;
            open.iter().for_each(|(_, _, uri)| session.close(uri.clone()));
        }
        Ok(follow_ups)
    }

    fn record(
        &mut self,
        file: FileIndex,
        position: Position,
        question: Question,
        places: Vec<Place>,
        follow_ups: &mut Questions,
    ) {
        let inside = places.iter().filter_map(|place| match *place {
            Place::Inside(file, position) => Some((file, position)),
            Place::Outside | Place::Unindexed => None,
        });
        match question {
            Question::Site { lookup } => {
                let verdict = self.verdict(file, position, &places);
                let rows = sites_at(sites_in(self.tree.graph, file), position);
                self.tally.effects.count(self.tree.graph, &self.tree.table, rows, &verdict);
                self.answers.entry(file).or_default().sites.push(SiteAnswer { position, lookup, verdict });
            }
            Question::Stray => self.record_stray(file, position, inside),
            Question::References => {
                // References mix a method with its interface's, so each find is checked by its definition.
                for (file, position) in inside.filter(|place| self.watched.remove(place)) {
                    follow_ups.entry(file).or_default().push((position, Question::Stray));
                }
            }
            Question::Implementation(asked) => {
                for (file, position) in inside {
                    if let Landing::Node(other) = self.tree.land(file, position) {
                        self.record_implementation(asked, other);
                    }
                }
            }
        }
    }

    fn verdict(&self, file: FileIndex, position: Position, places: &[Place]) -> Verdict {
        let tree = self.tree;
        let word_at = |file, position| tree.text(file).map(|text| text.word(position));
        let name = word_at(file, position).unwrap_or_default();
        let (mut nodes, mut is_local, mut is_unclear) = (Vec::new(), false, places.is_empty());
        for place in places {
            match *place {
                Place::Inside(other, at) if (other, at) != (file, position) => match tree.land(other, at) {
                    Landing::Node(node) => nodes.push(node),
                    Landing::Local if word_at(other, at) == Some(name) => is_local = true,
                    Landing::Local | Landing::Unclear => is_unclear = true,
                },
                Place::Inside(..) | Place::Unindexed => is_unclear = true,
                Place::Outside => {}
            }
        }
        // Beside the name's own declaration, servers list that of the signature being called.
        if is_local || nodes.iter().any(|&node| tree.graph.node(node).name == name) {
            nodes.retain(|&node| tree.graph.node(node).name == name);
        }
        if !nodes.is_empty() {
            Verdict::nodes(nodes.iter().map(|&node| self.key(node)))
        } else if is_local {
            Verdict::Local
        } else if is_unclear {
            Verdict::Unknown
        } else {
            Verdict::Outside
        }
    }

    fn record_stray(
        &mut self,
        file: FileIndex,
        position: Position,
        places: impl Iterator<Item = (FileIndex, Position)>,
    ) {
        let tree = self.tree;
        let (Some(text), Some(source)) = (tree.text(file), tree.locator.enclosing(file, position)) else {
            return;
        };
        for target in places.filter_map(|(file, at)| tree.locator.named_at(file, at)) {
            let node = tree.graph.node(target);
            if target != source && node.name == text.word(position) {
                let kind = if node.kind.is_callable() && text.is_called(position) {
                    EdgeKind::Calls
                } else {
                    EdgeKind::References
                };
                self.add(file, position, source, kind, target, None);
            }
        }
    }

    fn record_implementation(&mut self, asked: NodeIndex, other: NodeIndex) {
        let graph = self.tree.graph;
        let (source, target) = match (is_abstract(graph, asked), is_abstract(graph, other)) {
            (true, false) => (other, asked),
            (false, true) => (asked, other),
            _ => return,
        };
        let (concrete, base) = (graph.node(source), graph.node(target));
        let kind = match base.kind {
            NodeKind::Interface if concrete.kind.is_type() => EdgeKind::Implements,
            NodeKind::Method if concrete.name == base.name && concrete.owner.is_some() => EdgeKind::Overrides,
            _ => return,
        };
        if let Some(file) = concrete.file.filter(|file| self.answers.contains_key(file)) {
            let shape = self.tree.table.shape(graph, source, target);
            self.add(file, concrete.extent.name, source, kind, target, Some(shape));
        }
    }

    fn add(
        &mut self,
        file: FileIndex,
        position: Position,
        source: NodeIndex,
        kind: EdgeKind,
        target: NodeIndex,
        shape: Option<u64>,
    ) {
        let finding = Finding {
            position,
            source: self.key(source),
            kind,
            target: Verdict::nodes([self.key(target)]),
            shape,
        };
        self.tally.found.insert((source, kind, target));
        self.answers.entry(file).or_default().findings.push(finding);
    }

    fn key(&self, node: NodeIndex) -> NodeKey {
        NodeKey::of(&self.tree.graph.node(node).id)
    }
}
