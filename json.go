// JSON taken apart without decoding it, since a reply can hold megabytes of base64, and written compactly.

package main

import (
	"bytes"
	"encoding/json"
	"slices"
)

// object is a JSON object written in place, such as the parameters of a DevTools call.
type object = map[string]any

// compactJSON is json.Marshal without the HTML escapes, which cost tokens.
func compactJSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// jsonMembers visits the members of an object in order, and reports whether data was one whole object.
// Keys are given as written, and values are not validated.
func jsonMembers(data []byte, visit func(key string, value []byte)) bool {
	data = bytes.TrimSpace(data)
	if len(data) == 0 || data[0] != '{' {
		return false
	}
	depth, keyStart, colon := 0, 1, 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; c {
		case '"':
			i = jsonStringEnd(data, i)
			if i < 0 {
				return false
			}
		case '{', '[':
			depth++
		case ':':
			if depth == 1 {
				colon = i
			}
		case ',', '}', ']':
			if depth == 1 && colon > keyStart {
				key := bytes.TrimSpace(data[keyStart:colon])
				if len(key) < 2 {
					return false
				}
				visit(string(key[1:len(key)-1]), bytes.TrimSpace(data[colon+1:i]))
				keyStart = i + 1
			}
			if c != ',' {
				if depth--; depth == 0 {
					return i == len(data)-1
				}
			}
		}
	}
	return false
}

// jsonStringEnd gives the index of the quote that closes the string opened at start, or -1.
func jsonStringEnd(data []byte, start int) int {
	for i := start; ; {
		next := bytes.IndexByte(data[i+1:], '"')
		if next < 0 {
			return -1
		}
		i += next + 1
		slashes := 0
		for data[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i
		}
	}
}

// jsonMember gives one member of an object, or nil.
func jsonMember(data []byte, name string) (found []byte) {
	jsonMembers(data, func(key string, value []byte) {
		if key == name {
			found = value
		}
	})
	return found
}

// jsonFields is a JSON object that keeps the order of its members, which a map would lose.
type jsonFields []jsonField

type jsonField struct {
	key   string
	value any // a json.RawMessage where it was parsed
}

// parseJSONFields takes an object apart, and reports whether data was a valid one.
func parseJSONFields(data []byte) (fields jsonFields, isObject bool) {
	if !json.Valid(data) {
		return nil, false
	}
	isObject = jsonMembers(data, func(key string, value []byte) {
		_ = json.Unmarshal([]byte(`"`+key+`"`), &key) // undoes its escapes
		fields = append(fields, jsonField{key, json.RawMessage(value)})
	})
	return fields, isObject
}

func (fields jsonFields) index(key string) int {
	return slices.IndexFunc(fields, func(field jsonField) bool { return field.key == key })
}

// set gives a member its value. A new one goes last.
func (fields *jsonFields) set(key string, value any) {
	if at := fields.index(key); at >= 0 {
		(*fields)[at].value = value
		return
	}
	*fields = append(*fields, jsonField{key, value})
}

func (fields jsonFields) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, field := range fields {
		key, _ := compactJSON(field.key)
		value, err := compactJSON(field.value)
		if err != nil {
			return nil, err
		}
		members = append(members, slices.Concat(key, []byte(":"), value))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}
