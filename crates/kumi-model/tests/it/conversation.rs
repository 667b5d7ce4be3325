//! Whole conversations with the strict server, which fails a test by rejecting a request.

use std::sync::Arc;

use kumi_core::Effort;
use kumi_model::{Content, Image, MalformedInput, Stop, ToolDef};
use kumi_testkit::{Response, call, malformed_call, text, thinking};

use super::*;

/// A member's history, stored and read back after each reply as the journal does.
struct Member {
    role: String,
    history: Vec<Message>,
    max_tokens: u32,
}

impl Member {
    fn new(name: &str) -> Self {
        Self {
            role: format!("Your name is `{name}`."),
            history: vec![user("Start")],
            max_tokens: 4000,
        }
    }

    /// Gets a reply, and answers it.
    async fn step(&mut self, model: &Model) -> Reply {
        let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
        let tools = [ToolDef { name: "Read".into(), description: "Reads a file".into(), schema }];
        let shared: [Arc<str>; 2] =
            ["Be careful. ".repeat(500).into(), "The brief. ".repeat(100).into()];
        let (role, messages, max_tokens) = (self.role.as_str(), &self.history[..], self.max_tokens);
        let request = Request {
            tools: &tools,
            shared: &shared,
            role,
            messages,
            max_tokens,
            effort: Some(Effort::Max),
            words_only: false,
        };
        let reply = watch(model, &request).await.0.unwrap();
        assert!(request.estimate_tokens().at_most >= reply.usage.prompt_tokens());

        let stored = serde_json::to_string(&Message::Assistant(reply.clone())).unwrap();
        self.history.push(serde_json::from_str(&stored).unwrap());
        self.history.push(user("Mail that came before the results"));
        for call in reply.calls() {
            let is_error = call.input.is_err();
            self.history.push(Message::User(vec![Part::ToolResult {
                id: call.id,
                content: vec![],
                is_error,
            }]));
        }
        reply
    }
}

fn read(path: &str) -> kumi_testkit::Block {
    call("Read", json!({"path": path}))
}

#[tokio::test]
async fn text_thinking_and_calls_make_a_round_trip() {
    for wire in WIRES {
        let server = Server::start();
        let first = Response::new([thinking("Hm"), text("Voilà 組"), read("a"), read("b")]);
        server.replies("lead", [first.byte_by_byte(), "Done".into()]);
        let (model, mut lead) = (model_at(&server, wire), Member::new("lead"));

        let reply = lead.step(&model).await;
        let inputs: Vec<_> = reply.calls().into_iter().map(|call| call.input.unwrap()).collect();
        assert_eq!((reply.text().as_str(), &reply.stop), ("Voilà 組", &Stop::ToolUse));
        assert_eq!(inputs, [json!({"path": "a"}), json!({"path": "b"})]);

        let reply = lead.step(&model).await;
        let (sent, usage) = (&server.requests()[1], reply.usage);
        assert_eq!((reply.stop, sent.results().len()), (Stop::Done, 2));
        assert!(
            String::from_utf8_lossy(sent.raw()).contains(r#""Hm""#),
            "{wire:?} lost the thinking"
        );
        assert_eq!(
            (usage.prompt_tokens(), usage.output_tokens),
            (sent.usage().prompt(), sent.usage().output)
        );
        assert_eq!(usage.cache_read_input_tokens, sent.usage().cache_read);
        let effort = match wire {
            Wire::Messages => Some("max"),
            Wire::Responses => Some("xhigh"),
            Wire::Chat => None,
        };
        assert_eq!(sent.effort(), effort);
    }
}

#[tokio::test]
async fn deltas_add_up_to_the_reply() {
    for wire in WIRES {
        let server = Server::start();
        server.replies("lead", [[thinking("Let me see"), text("The answer")]]);
        let (mut thought, mut said) = (String::new(), String::new());
        for event in greet(&model_at(&server, wire)).await.1 {
            match event {
                Progress::Thinking(delta) => thought += &delta,
                Progress::Text(delta) => said += &delta,
                other => assert_eq!(other, Progress::Started),
            }
        }
        assert_eq!((thought.as_str(), said.as_str()), ("Let me see", "The answer"));
    }
}

#[tokio::test]
async fn broken_and_empty_replies_can_be_sent_back() {
    for wire in WIRES {
        let server = Server::start();
        let long = "x".repeat(1000);
        let replies: [Response; 7] = [
            read(&long).into(),
            thinking(long).into(),
            malformed_call("Read", "{path: a}").into(),
            Response::new([]),
            text("\n").into(),
            Response::refusal(),
            "Done".into(),
        ];
        server.replies("lead", replies);
        let (model, mut lead) =
            (model_at(&server, wire), Member { max_tokens: 50, ..Member::new("lead") });

        let cut = lead.step(&model).await;
        assert_eq!((&cut.calls()[0].input, cut.stop), (&Err(MalformedInput::CutOff), Stop::CutOff));
        assert_eq!(lead.step(&model).await.stop, Stop::CutOff);
        assert!(matches!(
            lead.step(&model).await.calls()[0].input,
            Err(MalformedInput::Invalid(_))
        ));
        assert_eq!(lead.step(&model).await.text(), "");
        assert_eq!(lead.step(&model).await.text(), "");
        assert!(matches!(lead.step(&model).await.stop, Stop::Refusal { .. }));
        assert_eq!(lead.step(&model).await.text(), "Done");
    }
}

#[tokio::test]
async fn a_conversation_survives_changes_of_model_and_format() {
    let server = Server::start();
    server
        .respond(|request| [thinking("Hm"), text(format!("Turn {}", request.turns())), read("a")]);
    let catalog = catalog(&WIRES.map(|wire| server.env(wire)).concat());
    let mut lead = Member::new("lead");
    for spec in ["sonnet", "openai", "local", "opus", "sonnet", "local", "openai", "sonnet"] {
        lead.step(&catalog.resolve(Some(spec)).unwrap()).await;
    }
    let last = server.requests().pop().unwrap();
    assert!((0..7).all(|turn| last.text().contains(&format!("Turn {turn}"))));
    assert_eq!(String::from_utf8_lossy(last.raw()).matches(r#""Hm""#).count(), 2);
}

#[tokio::test]
async fn a_detached_reply_fits_a_compacted_history() {
    let server = Server::start();
    server.respond(|_| read("a"));
    let (model, mut lead) = (model_at(&server, Wire::Messages), Member::new("lead"));
    lead.step(&model).await;
    lead.history[0] = user("A summary");
    let Message::Assistant(kept) = &mut lead.history[1] else { panic!("no reply") };
    kept.detach();
    assert!(request(&lead.history).estimate_tokens().typical < 100);
    assert_eq!(lead.step(&model).await.stop, Stop::ToolUse);
}

#[tokio::test]
async fn the_cache_holds_across_a_turn_longer_than_the_look_back() {
    let server = Server::start();
    server.respond(|_| "Go on");
    let (model, mut lead) = (model_at(&server, Wire::Messages), Member::new("lead"));
    let first = lead.step(&model).await.usage;
    lead.history.extend((0..40).map(|n| user(&format!("Mail {n}"))));
    assert_eq!(lead.step(&model).await.usage.cache_read_input_tokens, first.prompt_tokens());
}

#[tokio::test]
async fn members_that_start_together_pay_for_the_shared_prefix_once() {
    for wire in [Wire::Messages, Wire::Responses] {
        let server = Server::start();
        server.respond(|_| "Done");
        let model = &model_at(&server, wire);
        let steps =
            ["a", "b", "c", "d"].map(|name| async move { Member::new(name).step(model).await });
        let replies = futures::future::join_all(steps).await;
        let readers = replies.iter().filter(|reply| reply.usage.cache_read_input_tokens > 1500);
        assert_eq!(readers.count(), 3, "{wire:?}");
    }
}

#[tokio::test]
async fn pictures_reach_models_that_take_them() {
    let image = Image { media_type: "image/png".into(), data: "iVBORw0KGgo=".into() };
    for (wire, images) in WIRES.into_iter().flat_map(|wire| [(wire, true), (wire, false)]) {
        let server = Server::start();
        server.replies("lead", [read("a.png"), text("A cat")]);
        let entry = json!({"defaults": {"images": images}});
        let settings = json!({"anthropic": entry, "openai": entry, "local": entry});
        let model = try_catalog(&server.env(wire), settings).unwrap().resolve(None).unwrap();
        let mut lead = Member::new("lead");
        let id = lead.step(&model).await.calls().remove(0).id;
        let result =
            Part::ToolResult { id, content: vec![Content::Image(image.clone())], is_error: false };
        lead.history[3] = Message::User(vec![Part::Image(image.clone()), result]);
        lead.step(&model).await;
        assert_eq!(server.requests()[1].images(), if images { 2 } else { 0 });
    }
}
