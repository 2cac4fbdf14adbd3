package rest

import "encoding/json"

// A textMap is a JSON object of properties. Some servers leave numbers and booleans unquoted.
type textMap map[string]string

func (m *textMap) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*m = textMap{}
	for key, value := range raw {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		(*m)[key] = text
	}
	return nil
}
