def test_an_error_page_is_accessible(page, accessible):
    assert page.goto("/nowhere").status == 404
    accessible(page)
