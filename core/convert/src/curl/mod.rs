//! curl commands, both ways.

mod data;
mod options;
mod read;
mod shell;
mod write;

pub(crate) use data::set_text_body;
pub use read::{ReadFile, import, is_command, read};
pub use write::{address, query_pair, quote, write};

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::Notes;

    fn request(command: &str) -> Value {
        json!(read(command, &mut Notes::default()).unwrap().http().unwrap())
    }

    #[test]
    fn commands_are_read_as_shells_and_browsers_write_them() {
        let header = |key, value| json!([{"key": key, "value": value, "enabled": true}]);
        let expected = json!({"method": "POST", "url": "http://h/a?b=1&c", "headers": header("content-type", "application/json"),
            "body": {"type": "json", "content": "{\"a\":\"it's é\"}"}});
        for command in [
            "$ curl -sSL 'http://h/a?b=1&c' \\\r\n  -H 'content-type: application/json' \\\n  --data-raw $'{\"a\":\"it\\'s \\u00e9\"}' --compressed | jq .",
            r#"curl --location -XPOST --url="http://h/a?b=1&c" -H"content-type:application/json" -d "{\"a\":\"it's é\"}" -o out.json"#,
            "curl.exe -L ^\"http://h/a?b=1^&c^\" ^\n  -H ^\"content-type: application/json^\" ^\n  --data-raw ^\"^{^\\^\"a^\\^\":^\\^\"it's é^\\^\"^}^\"",
        ] {
            assert_eq!(request(command), expected, "{command}");
        }
        assert_eq!(request("curl -G h -d a=1 --data-urlencode 'b=x y'")["url"], "h?a=1&b=x+y");
        assert_eq!(request("curl h -d a=x%20y -d b=%26")["body"]["fields"][0]["value"], "x y");
        assert_eq!(request("curl http://h/../a/./b/../c/.?d=/../")["url"], "http://h/a/c/?d=/../");
        assert_eq!(request("curl --path-as-is h/a/../b")["url"], "h/a/../b");
        assert_eq!(request("curl h -d a[]=x+y")["body"]["content"], "a[]=x+y");
        assert_eq!(request(r"curl --trace-ascii log -y 3 --user-a x 'h/?a\[0\]=1' 2>&1")["url"], "h/?a[0]=1");
        assert_eq!(request("curl 'h/{a,b}-[07-12:2]/{id}?c[0]={{d}}'")["url"], "h/a-07/{id}?c[0]={{d}}");
        assert_eq!(request("curl -g 'h/{a,b}'")["url"], "h/{a,b}");
        assert_eq!(request("curl -T dir/a.txt h/up/")["url"], "h/up/a.txt");
        assert_eq!(
            request("curl h -F 'f=@a.png;type=image/png'")["body"]["fields"][0]["contentType"],
            "image/png"
        );
        assert_eq!(request("curl h -u me:a:b")["auth"]["password"], "a:b");
        assert!(
            read("curl 'h", &mut Notes::default()).is_err()
                && read("curl -s", &mut Notes::default()).is_err()
        );
    }

    #[test]
    fn every_way_that_browsers_have_quoted_gives_the_same_body() {
        for command in [
            r#"curl 'h' --data-raw $'{"a":"5%x & \xe9\041\\n\ud83d\ude00"}\n'"#,
            r#"curl 'h' --data-raw $'{"a":"5%x & \xc3\xa9\u0021\\n😀"}\n' ;"#,
            "curl \"h\" --data-binary \"{\"\"a\"\":\"\"5\"%\"x & é!\\\\n😀\"\"}\"^\r\n\"\"",
            "curl \"h\" --data-raw \"{\"\"a\"\":\"\"5\"%\"x & é!\\\\n😀\"\"}\"^\r\n\r\n\"\"",
            "curl \"h\" --data-raw ^\"^{^\\^\"a^\\^\":^\\^\"5^%^x & ^é^!^\\^\\n^😀^\\^\"^}^\n\n^\" &\r\ncurl \"i\"",
            "# Adds one\ncurl h --data-binary @- <<'END' | jq\n{\"a\":\"5%x & é!\\n😀\"}\nEND\n",
        ] {
            assert_eq!(request(command)["body"]["content"], "{\"a\":\"5%x & é!\\n😀\"}\n", "{command}");
        }
        assert_eq!(request(r#"curl "h" --data "^{^\^"a^\^":^[^]^}""#)["body"]["content"], r#"{"a":[]}"#);
        assert_eq!(request(r#"curl "h" --data "^[a-z]""#)["body"]["content"], "^[a-z]");
    }

    #[test]
    fn cmd_keeps_empty_lines_quotes_and_dollars() {
        for (command, body) in [
            ("curl \"h\" --data-binary \"a\"^\n\"b\"^\n\n\"c\"\"\"", "a\nb\n\nc\""),
            ("curl \"h\" --data-raw \"a\"^\n\n\"b\"^\n\n\n\n\"c\"\"\"", "a\nb\n\nc\""),
            (r#"curl "h" --data-raw """""""#, r#""""#),
            (r#"curl "h" --data-raw "^$top^&y""#, "$top&y"),
        ] {
            assert_eq!(request(command)["body"]["content"], body, "{command}");
        }
    }

    #[test]
    fn a_pipe_feeds_the_command() {
        let body = |command| request(command)["body"].take();
        assert_eq!(body("$ echo 'a | b' c | curl h --data-binary @-")["content"], "a | b c\n");
        assert_eq!(body("echo -n a | \\\n  curl h --data-binary @-")["content"], "a");
        assert_eq!(body("cat a.json | curl h --json @-")["filePath"], "a.json");
        assert_eq!(body("cat <<'E' | curl h \\\n --data-binary @-\n# a\nb\nE\n")["content"], "# a\nb\n");
        assert!(is_command("printf a | curl h") && !is_command("echo curl | wc"));
    }

    #[test]
    fn headers_that_curl_leaves_out_stay_out() {
        let left_out = |command| request(command)["settings"]["withoutHeaders"].take();
        assert_eq!(left_out("curl h -H Accept: -A ''"), json!(["accept", "user-agent"]));
        assert_eq!(left_out("curl h/a -T a.txt"), json!(["content-type"]));
        let item = read("curl h -d x -H Content-Type:", &mut Notes::default()).unwrap();
        let written = write(item.http().unwrap(), &mut Notes::default());
        assert_eq!(written, "curl --url h \\\n  --data-raw x \\\n  --header 'content-type:'");
        assert_eq!(request("curl h --negotiate -u me:a")["auth"]["type"], "none");
        assert_eq!(request("curl h --location-trusted")["settings"]["redirectKeepsAuthorization"], true);
        assert_eq!(request("curl h --ntlm -u me:a")["auth"]["type"], "ntlm");
    }

    #[test]
    fn files_are_taken_in_where_curl_would_change_them() {
        let body = |command: &str| {
            let read = import(command, &|name| (name == "f").then(|| "a b\r\nc".to_owned())).unwrap();
            let crate::Import::Request(item) = read.import else { panic!("{command}") };
            json!(item.http().unwrap().body)
        };
        assert_eq!(body("curl h -d @f --data-urlencode x@f")["content"], "a bc&x=a+b%0D%0Ac");
        assert_eq!(body("curl h --data-binary @f")["contentType"], "application/x-www-form-urlencoded");
        let fields =
            body(r#"curl h -F 'a=<f' -F 'b=@"x;y";type=text/x; charset=utf-8;filename=z'"#)["fields"].take();
        assert_eq!((&fields[0]["value"], &fields[1]["value"]), (&json!("a b\r\nc"), &json!("x;y")));
        assert_eq!(
            (&fields[1]["contentType"], &fields[1]["fileName"]),
            (&json!("text/x; charset=utf-8"), &json!("z"))
        );
    }

    #[test]
    fn what_is_written_stays_text_and_reads_back() {
        let hostile = "@x'; echo $(id) `id`\n\"";
        for body in [
            json!({"type": "text", "content": hostile}),
            json!({"type": "multipart", "fields": {"k": hostile}}),
        ] {
            let original = json!({"method": "PUT", "url": "http://h/:id", "pathVariables": {"id": 7}, "params": {"q": "a+b"}, "body": body});
            let original = serde_json::from_value(original).unwrap();
            let command = write(&original, &mut Notes::default());
            assert!(shlex::split(&command).unwrap().iter().any(|word| word.ends_with(hostile)), "{command}");
            let back = request(&command);
            assert_eq!((&back["url"], &back["body"]), (&json!("http://h/7?q=a%2Bb"), &json!(original.body)));
        }
    }
}
